name: agents_trim
