"""The trained model as users meet it: training it, asking it, evaluating it, and its folder."""
