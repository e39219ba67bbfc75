"""Arrays in, arrays out: sparse products, batch packing, sampling and receptive fields."""
