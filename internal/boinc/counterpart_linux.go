package boinc

import "os"

func makeSegment(string) ([]byte, error) {
	if err := os.WriteFile(mmapFile, make([]byte, segmentSize), 0o660); err != nil {
		return nil, err
	}
	return mapSegment(InitData{ShmKey: -1})
}
