"""How good Auto's probabilities are: beside other models, and after chosen labels."""
