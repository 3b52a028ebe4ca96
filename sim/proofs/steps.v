// Yosys's techmap rules, which turn a design and its properties into one state machine that moves in steps.

// A clock that is high in a step has a rising edge in it. So free clock inputs give every order of edges.
(* techmap_celltype = "$dff" *)
module stepped_flip_flop #(
    parameter WIDTH = 1,
    parameter CLK_POLARITY = 1
) (
    input CLK,
    input [WIDTH-1:0] D,
    output [WIDTH-1:0] Q
);
  wire _TECHMAP_FAIL_ = !CLK_POLARITY;
  \$ff #(.WIDTH(WIDTH)) _TECHMAP_REPLACE_ (.D(CLK ? D : Q), .Q(Q));
endmodule

// A cover is reached where the claim that it never happens fails.
(* techmap_celltype = "$cover" *)
module denied_cover (
    input A,
    input EN
);
  \$assert _TECHMAP_REPLACE_ (.A(!A), .EN(EN));
endmodule
