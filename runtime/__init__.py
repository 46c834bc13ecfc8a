"""What jobs and endpoints both stand on: storage, a Ray connection and model folders."""
