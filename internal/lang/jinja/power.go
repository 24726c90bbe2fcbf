package jinja

import (
	"math"
	"math/big"

	"github.com/muster/muster/internal/lang/value"
)

// Pow is Python's math.pow.
func Pow(x, y float64) float64 {
	z := math.Pow(x, y)
	if math.IsNaN(x+y) || math.IsInf(x+y, 0) {
		return z
	}
	if math.IsNaN(z) || math.IsInf(z, 0) {
		Failf("math domain error: %s to the power of %s", value.FormatFloat(x), value.FormatFloat(y))
	}
	if z == 0 || x == 0 {
		return z
	}
	log := preciseLog(math.Abs(x))
	size, _ := exp(log.Mul(log, big.NewFloat(y))).Float64()
	return math.Copysign(size, z)
}

// Log is the natural logarithm of a positive number.
func Log(x float64) float64 {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return x
	}
	log, _ := preciseLog(x).Float64()
	return log
}

// Go's Log and Pow may be off in the last digit, where C's are not: 8 ** (1/3) must be 2.0. One step of Newton's
// method doubles the precision.
func preciseLog(x float64) *big.Float {
	rough := math.Log(x)
	if x < 0x1p-1022 { // on amd64, Go's Log misreads a subnormal number
		rough = math.Log(x*0x1p64) - 64*math.Ln2
	}
	log := big.NewFloat(rough).SetPrec(precision)
	step := exp(new(big.Float).Neg(log))
	return log.Add(log, step.Sub(step.Mul(step, big.NewFloat(x)), big.NewFloat(1)))
}

const precision = 192

// exp sums the series for a small fraction of x, and squares its way back.
func exp(x *big.Float) *big.Float {
	const halvings = 20
	small := new(big.Float).SetMantExp(x, -halvings)
	sum := big.NewFloat(1).SetPrec(precision)
	for i := 16.0; i > 0; i-- {
		sum.Add(sum.Quo(sum.Mul(sum, small), big.NewFloat(i)), big.NewFloat(1))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}
