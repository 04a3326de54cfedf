"""Figure-drawing functions. Each draws on the matplotlib figure that is its last argument."""
