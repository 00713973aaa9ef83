# The paper's training scene (Sec. III-D), which is what every key defaults to.
name: paper
