"""Published experiments and studies of populations, from training to figures."""
