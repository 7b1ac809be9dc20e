name: working_set
