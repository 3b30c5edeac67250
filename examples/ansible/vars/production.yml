payment_gateway: https://pay.example/live
