payment_gateway: https://pay.example/sandbox
