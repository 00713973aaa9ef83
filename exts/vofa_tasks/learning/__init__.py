"""Networks, input pipelines and rsl_rl algorithms. Nothing here imports a simulator."""
