# The teacher under skrl: PPO at 50 Hz, with no guide and no held actions. It suits the rewards of presets=with_align.
seed: 42

models:
  separate: True
  policy:
    class: GaussianMixin
    clip_actions: False
    clip_log_std: True
    min_log_std: -3.0
    max_log_std: 0.5
    initial_log_std: -0.7
    network:
      - name: net
        input: OBSERVATIONS
        layers: [256, 128, 128]
        activations: relu
    output: ACTIONS
  value:
    class: DeterministicMixin
    clip_actions: False
    network:
      - name: net
        input: STATES
        layers: [256, 256, 128]
        activations: relu
    output: ONE

memory:
  class: RandomMemory
  memory_size: -1

agent:
  class: PPO
  rollouts: 50
  learning_epochs: 3
  mini_batches: 6
  discount_factor: 0.995
  lambda: 0.98
  learning_rate: 5.0e-04
  learning_rate_scheduler: KLAdaptiveLR
  learning_rate_scheduler_kwargs:
    kl_threshold: 0.016
    # The default ceiling of 0.01 is reached at once, and learning stops there.
    max_lr: 1.0e-03
  grad_norm_clip: 1.0
  ratio_clip: 0.2
  # skrl's value scaler is left out: it learns from the critic's own outputs, and over this horizon it runs away.
  value_clip: 0.0
  entropy_loss_scale: 0.0
  value_loss_scale: 1.0
  time_limit_bootstrap: True
  experiment:
    directory: teacher
    experiment_name: ""
    write_interval: auto
    checkpoint_interval: auto

trainer:
  class: SequentialTrainer
  timesteps: 10000
  environment_info: log
