"""What a RayService has beside its cluster: models, a gateway, and a way in from outside."""
