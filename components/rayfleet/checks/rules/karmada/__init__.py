"""Rules on Karmada and volcano-global."""
