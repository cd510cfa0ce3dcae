"""A log in, facts out: the stages of a step, and the table of causes."""
