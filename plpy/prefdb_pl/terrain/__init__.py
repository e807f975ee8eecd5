"""Off-road routes: an area's grid, its cost function, and the planner over them."""
