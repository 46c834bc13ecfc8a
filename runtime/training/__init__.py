"""What training needs apart from Ray: data, recipes, the optimizer's step and the model folder."""
