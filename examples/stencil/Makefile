# make FC="cufrt build --target sim"
FFLAGS = -O2

stencil: physics.o grids.o kernels.o solver.o main.o
	$(FC) $(FFLAGS) $^ -o $@

%.o: %.cuf
	$(FC) $(FFLAGS) -c $<

kernels.o: physics.o
solver.o: grids.o kernels.o
main.o: solver.o
