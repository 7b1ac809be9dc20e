# No model judges. The phrases of the local reader are graded by rule, and a real model gets only contains_answer.
name: local
