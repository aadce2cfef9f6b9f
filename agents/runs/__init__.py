"""A training run's folder. No other package knows its layout or its files."""
