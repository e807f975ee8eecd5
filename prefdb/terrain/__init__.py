"""Off-road areas: importing them, and learning their costs from tracks as GUIDE does."""
