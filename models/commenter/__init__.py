"""Topic-diverse comment candidates (Wang, Li and Zheng, 2021)."""
