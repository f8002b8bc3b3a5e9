disk:
  device: /dev/disk/by-id/google-orders
  fs: xfs
clients:
  - network: 10.8.0.0/20
    database: orders
    user: shop
  - network: 10.9.0.0/24
max_connections: 400
