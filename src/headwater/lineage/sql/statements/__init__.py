"""What each kind of statement writes, and what it changes of the tables that later ones see."""
