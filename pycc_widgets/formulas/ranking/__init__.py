"""The shortlisted formulas, refitted on the measurements, rounded and ranked."""
