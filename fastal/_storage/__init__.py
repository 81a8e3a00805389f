"""What is written to disk. It exports nothing, since `import fastal` runs this."""
