"""From games to estimates with confidence intervals."""
