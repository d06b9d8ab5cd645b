      B = 0
!$CUF KERNEL DO <<<*, *>>>
      DO 10 I = 1, 4
        IF (MOD(I, 2) .EQ. 1) CY
     &CLE
        B(I) = I
   10 CONTINUE
