"""What to respond to in an article, and from which angle (Wang et al. 2021, eq. 6 to 18)."""
