package main

func selfSizingSolver(*trial) {}
