name: stepped_fifo
