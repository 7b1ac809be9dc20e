name: endpoint
model: text-embedding-3-small
input_price: 0.02
