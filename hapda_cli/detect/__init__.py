"""Detectors as NumPy functions of cached statistics, and the calibration that turns scores into verdicts."""
