! flags: -cuda
! prints: 0 2 0 4 7
C     Source rewrites in fixed form, and in an included file.
      PROGRAM P
      INTEGER, DEVICE :: A(4)
      INTEGER H(4), I, N(1)
      INTERFACE
        SUBROUTINE SEVEN(WHAT, FROM, BYTES) BIND(C, NAME='memmove')
          REAL WHAT(*), FROM(*)
CPGI$ IGNORE_TKR WHAT, FROM
          INTEGER(8), VALUE :: BYTES
        END SUBROUTINE
      END INTERFACE
      ASSOCIATE (B =>
     &           A)
      INCLUDE '../auxiliary/even_elements.inc'
      END ASSOCIATE
      H = A
      CALL SEVEN(N, [7], 4_8)
      PRINT *, H, N
      END
