//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Both functions take 64 bytes at a time, make a mask with a bit for each byte
// that needs a closer look, and visit those bits from the lowest.
//
//	SI  the text
//	AX  the offset of the block
//	DX  the last offset at which a block may start
//	BX  the mask
//	CX  the place in the block of the byte being looked at

#define SPLAT(byte, X, Y) \
	MOVL         $byte, CX \
	VMOVD        CX, X     \
	VPBROADCASTB X, Y

// MASK joins two comparisons of 32 bytes in BX, and sets ZF if it is empty.
#define MASK(low, high) \
	VPMOVMSKB low, BX  \
	VPMOVMSKB high, CX \
	SHLQ      $32, CX  \
	ORQ       CX, BX

// STOPS marks backslashes, quotes and control characters. Flipping bit 1 swaps
// the quote with the space, so that one comparison finds the last two kinds.
#define STOPS(Y) \
	VPXOR    Y, Y14, Y2  \
	VPMINUB  Y2, Y13, Y3 \
	VPCMPEQB Y2, Y3, Y2  \
	VPCMPEQB Y, Y12, Y   \
	VPOR     Y2, Y, Y

// func skipBlocksAVX2(b []byte) int
TEXT ·skipBlocksAVX2(SB), NOSPLIT, $0-32
	MOVQ b_base+0(FP), SI
	MOVQ b_len+8(FP), DX
	SUBQ $const_blockReach, DX
	XORL AX, AX
	LEAQ ·unescaped(SB), R8
	LEAQ ·hexValues(SB), R9
	SPLAT(0x5c, X12, Y12)
	SPLAT(0x20, X13, Y13)
	SPLAT(0x02, X14, Y14)

block:
	LEAQ    (SI)(AX*1), R10
	VMOVDQU (R10), Y0
	VMOVDQU 32(R10), Y1
	STOPS(Y0)
	STOPS(Y1)
	MASK(Y0, Y1)
	JZ      next

look:
	TZCNTQ  BX, CX
	CMPB    (R10)(CX*1), $0x5c
	JNE     stop
	MOVBLZX 1(R10)(CX*1), R11
	CMPB    (R8)(R11*1), $0
	JEQ     unicode

escape:
	// The escape's second byte may be in the mask, or in the next block.
	INCL  CX
	CMPL  CX, $64
	JEQ   straddle
	BTRQ  CX, BX
	BLSRQ BX, BX
	JNZ   look

next:
	ADDQ $64, AX
	CMPQ AX, DX
	JLE  block
	JMP  done

straddle:
	INCQ AX
	JMP  next

unicode:
	CMPL    R11, $'u'
	JNE     stop
	MOVBLZX 2(R10)(CX*1), R11
	MOVBLZX (R9)(R11*1), R12
	MOVBLZX 3(R10)(CX*1), R11
	ORB     (R9)(R11*1), R12
	MOVBLZX 4(R10)(CX*1), R11
	ORB     (R9)(R11*1), R12
	MOVBLZX 5(R10)(CX*1), R11
	ORB     (R9)(R11*1), R12
	JPL     escape

stop:
	ADDQ CX, AX

done:
	VZEROUPPER
	MOVQ AX, ret+24(FP)
	RET

// QUOTES marks backslashes and quotes.
#define QUOTES(Y) \
	VPCMPEQB Y, Y13, Y2 \
	VPCMPEQB Y, Y12, Y  \
	VPOR     Y2, Y, Y

// func copyBlocksAVX2(dst, text []byte) (written, read int, stable bool)
//
// A block is copied whole before it is looked at. A \uXXXX is overwritten with
// its UTF-8, and the next block starts after it. The text is known to be valid.
//
//	DI   where the block goes, which is never ahead of its offset in the text
//	Y14  every block, ORed together
//	R13  1 for as long as every escape is of a stable character
TEXT ·copyBlocksAVX2(SB), NOSPLIT, $0-65
	MOVQ  dst_base+0(FP), DI
	MOVQ  text_base+24(FP), SI
	MOVQ  text_len+32(FP), DX
	SUBQ  $const_blockReach, DX
	XORL  AX, AX
	MOVL  $1, R13
	LEAQ  ·stableBits(SB), R9
	MOVL  $0x0f0f0f0f, R8
	VPXOR Y14, Y14, Y14
	SPLAT(0x5c, X12, Y12)
	SPLAT(0x22, X13, Y13)

block:
	LEAQ    (SI)(AX*1), R10
	VMOVDQU (R10), Y0
	VMOVDQU 32(R10), Y1
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	VPOR    Y0, Y14, Y14
	VPOR    Y1, Y14, Y14
	QUOTES(Y0)
	QUOTES(Y1)
	MASK(Y0, Y1)
	JZ      next

look:
	TZCNTQ  BX, CX
	MOVWLZX (R10)(CX*1), R11
	CMPL    R11, $0x755c     // \u
	JEQ     unicode
	CMPB    R11, $0x22       // "
	JEQ     stop
	CMPL    R11, $0x2f5c     // \/
	JEQ     stop
	CMPL    CX, $63
	JEQ     straddle
	INCL    CX
	BTRQ    CX, BX
	BLSRQ   BX, BX
	JNZ     look

next:
	ADDQ $64, AX
	ADDQ $64, DI
	CMPQ AX, DX
	JLE  block
	JMP  done

straddle:
	ADDQ CX, AX
	ADDQ CX, DI
	CMPQ AX, DX
	JLE  block
	JMP  done

unicode:
	ADDQ CX, AX
	ADDQ CX, DI

decode:
	// A hex digit's value is its low four bits, plus 9 if bit 6 makes it a letter.
	MOVL   2(SI)(AX*1), R11
	BSWAPL R11
	MOVL   R11, R12
	SHRL   $6, R12
	ANDL   $0x01010101, R12
	LEAL   (R12)(R12*8), R12
	ADDL   R12, R11
	PEXTL  R8, R11, R11

	// ASCII may need an escape, and a surrogate needs its other half.
	CMPL R11, $0x80
	JB   done
	LEAL -0xd800(R11), R12
	CMPL R12, $0x800
	JB   done

	MOVL  R11, R12
	SHRL  $5, R12
	SHRXL R11, (R9)(R12*4), R12
	ANDL  R12, R13
	CMPL  R11, $0x800
	JB    two

	MOVL   $0x0f3f3f00, R12
	PDEPL  R12, R11, R11
	ORL    $0xe0808000, R11
	BSWAPL R11
	MOVL   R11, (DI)
	ADDQ   $3, DI
	JMP    decoded

two:
	MOVL   $0x1f3f0000, R12
	PDEPL  R12, R11, R11
	ORL    $0xc0800000, R11
	BSWAPL R11
	MOVW   R11, (DI)
	ADDQ   $2, DI

decoded:
	ADDQ $6, AX
	CMPQ AX, DX
	JGT  done
	CMPW (SI)(AX*1), $0x755c
	JEQ  decode
	JMP  block

stop:
	ADDQ CX, AX
	ADDQ CX, DI

done:
	VPMOVMSKB Y14, BX
	VZEROUPPER
	SUBQ      dst_base+0(FP), DI
	MOVQ      DI, written+48(FP)
	MOVQ      AX, read+56(FP)
	XORL      $1, R13
	ORL       R13, BX
	SETEQ     stable+64(FP)
	RET
