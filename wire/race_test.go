//go:build race

package wire_test

// raceDetector makes pools drop what they are given, so allocations cannot be counted.
const raceDetector = true
