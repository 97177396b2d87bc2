"""The HTML report. Each module prepares one part as plain values, and the templates escape them all."""
