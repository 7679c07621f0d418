"""What only turn-based training needs: environments, periodic evaluation and benchmark scores."""
