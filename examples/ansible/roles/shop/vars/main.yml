# Role vars beat the whole inventory.
shop_root: "/srv/shop/{{ release }}"
