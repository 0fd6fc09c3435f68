# It names no dataset, so the plugin keeps them all in the bucket.
