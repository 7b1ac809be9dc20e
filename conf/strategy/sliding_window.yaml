name: sliding_window
