"""The HTML report: the paper's figures from our simulation, and every receiver compared."""
