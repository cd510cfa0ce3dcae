"""The record of an attempt, whose it is, its verdict, the advice, and their words. No I/O."""
