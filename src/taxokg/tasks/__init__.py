"""The jobs that the commands, the Python API and the review page all call."""
