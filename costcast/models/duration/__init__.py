"""The published duration models: stepwise regression, Kim's equation and Bromilow's."""
