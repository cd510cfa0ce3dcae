"""How much shared memory a step needs: the evidence, and the advice that follows from it."""
