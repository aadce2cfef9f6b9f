"""All that opens what earlier releases stored."""
