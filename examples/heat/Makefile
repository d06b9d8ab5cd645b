# Written for NVIDIA's compiler. docs/walkthrough.md builds it with `make FC=cufrt-fc`.
FC = nvfortran
FFLAGS = -fast -cuda -gpu=cc90 -Minfo

heat: rod.o main.o
	$(FC) $(FFLAGS) $^ -o $@

%.o: %.f90
	$(FC) $(FFLAGS) -c $<

main.o: rod.o
