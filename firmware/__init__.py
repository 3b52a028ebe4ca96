"""The receiver core in SystemVerilog, its registers, and the ZCU102 design around it."""
