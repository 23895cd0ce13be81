"""What any program needs: files, locks, processes, secrets and text."""
