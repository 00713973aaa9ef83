"""What the teacher's and the student's tasks share: the scene, its boxes and goals, and their terms."""
